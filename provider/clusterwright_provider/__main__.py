from clusterwright_provider.resources.registry import Resources
from clusterwright_provider.rpc.process import serve
from clusterwright_provider.rpc.servicer import Servicer

serve(lambda engine_address: Servicer(engine_address, Resources()))
