"""What a stack file needs to use the running sandbox's hosts."""

from clusterwright_sandbox.control import Control
from clusterwright_sandbox.metal import rack


def stack_values() -> dict[str, str]:
    url, numbers = Control().metal_url, range(1, rack.HOSTS + 1)
    return {
        "username": rack.BMC_USER,
        **rack.image_of(url),
        **{f"bmc{number}": rack.bmc_of(url, number) for number in numbers},
        **{f"mac{number}": rack.mac_of(number) for number in numbers},
    }
