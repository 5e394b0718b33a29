from clusterwright_provider.resources.registry import Resources
from clusterwright_provider.rpc.engine import ParentEngine
from clusterwright_provider.rpc.late_guards import WatchfulServicer
from clusterwright_provider.rpc.process import serve

serve(lambda engine_address: WatchfulServicer(engine_address, Resources(ParentEngine(engine_address))))
