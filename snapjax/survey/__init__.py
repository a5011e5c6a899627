"""Scans of any size and number, as chunks that fit in memory. docs/large-surveys.md explains how."""

from snapjax.survey.clicks import AnyLabels, Clicks, place_labels
from snapjax.survey.results import Rules
from snapjax.survey.scans import Scans, Survey

__all__ = ["AnyLabels", "Clicks", "Rules", "Scans", "Survey", "place_labels"]
