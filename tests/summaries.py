import pandas as pd

from nextstop.checkins import summary
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.reading import Reading


def summarise(checkins, privacy=None):
    """Give what `inspect` says of check-ins that have been read."""
    places, privacy = pd.DataFrame(checkins.catalogue) if checkins.catalogue else None, privacy or PrivacyConfig()
    return summary.summarise(
        Reading().read(checkins.table, places, privacy)._replace(findings=checkins.findings), privacy
    )
