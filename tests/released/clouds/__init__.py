"""For each cloud, how calls are recorded in a capture and how they are replayed."""

from tests.released.clouds.aws import Aws
from tests.released.clouds.metal import Metal
from tests.released.clouds.powervs import PowerVs

CLOUDS = {"aws": Aws, "powervs": PowerVs, "metal": Metal}
