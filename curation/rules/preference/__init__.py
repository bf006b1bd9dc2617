"""The correction to the ranking that is learned from a project's approvals."""
