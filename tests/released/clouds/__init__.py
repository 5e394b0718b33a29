"""How each cloud's calls are written down in a capture, and sent again."""

from tests.released.clouds.aws import Aws
from tests.released.clouds.metal import Metal
from tests.released.clouds.powervs import PowerVs

CLOUDS = {"aws": Aws, "powervs": PowerVs, "metal": Metal}
