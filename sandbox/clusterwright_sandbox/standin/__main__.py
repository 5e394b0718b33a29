import gc
import os
import sys
from pathlib import Path

from clusterwright_sandbox.standin.launch import launch


def _stay_in_sandbox() -> None:
    """This does without `Control`, whose imports would delay every run by more than the real plugin does."""
    sandbox_urls = os.environ.get("CLUSTERWRIGHT_SANDBOX", "").split()
    if not sandbox_urls or not all(url.startswith("http://127.0.0.1:") for url in sandbox_urls):
        sys.exit("The stand-in AWS plugin works only inside a sandbox. Start one with `clusterwright sandbox run`.")
    endpoints = {value for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT_URL")}
    if len(endpoints) != 1 or not endpoints <= set(sandbox_urls) or "AWS_ENDPOINT_URL" not in os.environ:
        sys.exit("The stand-in AWS plugin calls only its own sandbox, but AWS_ENDPOINT_URL points elsewhere.")


def main() -> None:
    _stay_in_sandbox()
    binary, tools = map(Path, sys.argv[1:3])
    process = launch(binary)
    gc.set_threshold(100_000)  # The imports make many objects and no garbage.
    try:
        from clusterwright_provider.rpc.process import serve
        from clusterwright_sandbox.standin.catalogue import shapes_for
        from clusterwright_sandbox.standin.servicer import StandIn
        from clusterwright_sandbox.standin.terraform import Terraform

        terraform = Terraform(process)
        serve(lambda _: StandIn(terraform, shapes_for(binary, terraform, tools), os.environ["AWS_ENDPOINT_URL"]))
    finally:
        process.kill()


main()
