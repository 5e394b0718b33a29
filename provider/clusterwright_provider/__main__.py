import gc


def main() -> None:
    gc.set_threshold(100_000)  # The imports and the clouds' API models make many objects and no garbage.
    from clusterwright_provider.resources.registry import Resources
    from clusterwright_provider.rpc.destroy import read_doomed
    from clusterwright_provider.rpc.engine import ParentEngine
    from clusterwright_provider.rpc.late_guards import WatchfulServicer
    from clusterwright_provider.rpc.process import serve

    serve(lambda address: WatchfulServicer(address, Resources(ParentEngine(address), read_doomed)))


main()
