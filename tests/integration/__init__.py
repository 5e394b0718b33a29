"""Rolls and guards, run in this process against a real etcd and a real API server. No machine boots."""
