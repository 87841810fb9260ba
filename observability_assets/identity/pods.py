"""Pods resolve to services by their names."""

import re

from resources.config.settings import TenantSettings

# Kubernetes names a Deployment's pods <name>-<template hash>-<5 characters>, and a DaemonSet's <name>-<5 characters>,
# from an alphabet with no vowels. A StatefulSet's <name>-<n> is left to the settings: "api-2" may be a service.
_SAFE = "[bcdfghjklmnpqrstvwxz2456789]"
KUBERNETES = (
    rf"(.+)-(?:{_SAFE}{{6,10}}|[0-9a-f]{{8,10}})-[0-9a-z]{{5}}",
    rf"(.+)-(?=.*[a-z])(?=.*\d){_SAFE}{{5}}",
)


# The settings that `service_of` reads.
POD_NAMING = ("naming", "pod_patterns")


def is_cron_job(pod: str) -> bool:
    """A CronJob names each run for its minute since 1970."""
    return bool(re.fullmatch(r".+-[23]\d{7}-[0-9a-z]{5}", pod))


def service_of(component: str, settings: TenantSettings | None = None) -> str:
    """The service that a pod belongs to. Any other component is its own service."""
    settings = settings or TenantSettings()
    presets = KUBERNETES if settings.naming is None or "kubernetes" in settings.naming else ()
    for pattern in (*settings.pod_patterns, *presets):
        if (match := re.fullmatch(pattern, component)) and match[1]:
            return match[1]
    return component
