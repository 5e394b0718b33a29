"""The program's dealings with the Pulumi engine: declaring our plugin's resources, and reading the recorded state."""
