"""Local clouds for trying and testing Clusterwright. No product code knows that they exist."""

# The passphrase is fixed because `pulumi stack init` writes a salt for it into the stack file, and the next sandbox
# must accept that file.
PASSPHRASE = "sandbox"


class SandboxError(Exception):
    """An error to show to the user. Its message includes the remedy."""


class BadRequest(SandboxError):
    """The user asked for something that the sandbox does not have."""
