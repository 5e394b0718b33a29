import os
from importlib.resources import files

# moto reads this variable on import, so it must be set before the imports below.
os.environ["MOTO_AMIS_PATH"] = str(files("clusterwright_sandbox.aws") / "images.json")

from clusterwright_sandbox.aws.front import Front
from clusterwright_sandbox.serving import serve

serve(Front())
