"""The parts that learners share."""
