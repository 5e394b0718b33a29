"""What every other part of the plugin builds on: the base of a resource, waiting, and errors for the user."""
