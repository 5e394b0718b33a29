"""What the plugin does with a store of backups. The agent writes the snapshots, and everything else is here."""
