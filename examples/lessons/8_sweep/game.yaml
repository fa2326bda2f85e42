name: sweep
systems: [Outbreak]
