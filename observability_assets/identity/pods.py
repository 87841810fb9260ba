"""Pods resolve to services by their names."""

import re
from collections.abc import Sequence

# Kubernetes names a Deployment's pods <name>-<template hash>-<5 characters>, and a DaemonSet's <name>-<5 characters>,
# from an alphabet with no vowels. A StatefulSet's <name>-<n> is left to the settings: "api-2" may be a service.
_SAFE = "[bcdfghjklmnpqrstvwxz2456789]"
KUBERNETES = (
    rf"(.+)-(?:{_SAFE}{{6,10}}|[0-9a-f]{{8,10}})-[0-9a-z]{{5}}",
    rf"(.+)-(?=.*[a-z])(?=.*\d){_SAFE}{{5}}",
)


def service_of(component: str, patterns: Sequence[str] = ()) -> str:
    """The service that a pod belongs to. Any other component is its own service."""
    for pattern in (*patterns, *KUBERNETES):
        if (match := re.fullmatch(pattern, component)) and match[1]:
            return match[1]
    return component
