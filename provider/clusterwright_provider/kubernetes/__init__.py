"""What the plugin does inside a cluster. It is imported only when a step or a gate has tasks to do."""
