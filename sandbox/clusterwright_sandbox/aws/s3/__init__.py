"""What S3 has and moto lacks: bucket policies, public access blocks, and the calls that AWS refuses."""
