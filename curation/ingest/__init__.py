"""Imports scripts, take lists, corpora and directories into a project."""
