"""What the stages store: paths, collected sets, trained runs, and their digests."""
