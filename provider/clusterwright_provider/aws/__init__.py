"""The plugin's side of AWS, through boto3: look-ups, boot payloads, and finding and deleting a cluster's objects.

pulumi-aws creates the other objects. Start reading at `backend.py`.
"""
