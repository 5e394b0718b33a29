"""What the shared resources need from a cloud. Each cloud's `backend.py` supplies it."""
