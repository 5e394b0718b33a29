"""What Pulumi's other commands do to a cluster that exists: --replace, taint, state delete, --target and the rest."""
