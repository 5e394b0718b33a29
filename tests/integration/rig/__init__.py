"""What the integration tests run on. Start with `stack.py`.

Real: the program, the plugin, etcd and kube-apiserver. IBM Cloud is the sandbox's simulator. The rig plays the Pulumi
engine (`engine.py`), and what would run on the machines (`machines.py`).
"""
