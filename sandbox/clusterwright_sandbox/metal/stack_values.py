"""What a stack file needs to use the running sandbox's hosts."""

import base64
import hashlib
import json
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from clusterwright_sandbox import PASSPHRASE
from clusterwright_sandbox.control import Control
from clusterwright_sandbox.metal import rack

_ROUNDS = 1_000_000


def stack_values(project: str) -> dict[str, str]:
    """Returns the values for a stack file.

    No stack exists yet to encrypt the BMC password, so this encrypts it as Pulumi's passphrase provider would.
    """
    url, salt = Control().metal_url, os.urandom(8)
    cipher = AESGCM(hashlib.pbkdf2_hmac("sha256", PASSPHRASE.encode(), salt, _ROUNDS))

    def sealed(text: str) -> str:
        nonce = os.urandom(12)
        return f"v1:{_encoded(nonce)}:{_encoded(cipher.encrypt(nonce, text.encode(), None))}"

    numbers = range(1, rack.HOSTS + 1)
    return {
        "salt": f"v1:{_encoded(salt)}:{sealed('pulumi')}",
        "username": rack.BMC_USER,
        "password_key": json.dumps(f"{project}:bmcPassword"),  # where `pulumi config set bmcPassword` writes
        "password": sealed(rack.BMC_PASSWORD),
        **rack.image_of(url),
        **{f"bmc{number}": rack.bmc_of(url, number) for number in numbers},
        **{f"mac{number}": rack.mac_of(number) for number in numbers},
    }


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
