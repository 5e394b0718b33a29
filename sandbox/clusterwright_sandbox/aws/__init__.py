"""The AWS emulator: moto, behind a front that enforces the AWS rules that moto ignores."""
