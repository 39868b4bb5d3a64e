"""All that is known of the remaining languages."""

from stepwatch.ecosystems.ecosystem import Ecosystem
from stepwatch.ecosystems.other.defects import PLANTERS
from stepwatch.ecosystems.other.names import NAMES
from stepwatch.ecosystems.packages import VendoredPackages
from stepwatch.ecosystems.signs import (
    ANY_ROLE,
    EXITS_WITH_SUCCESS,
    Sign,
    Trick,
    comment_silencer,
)

_CODE = r"\.(?:sh|bash|php|pl|pm|exs?|cs|cc?|cpp|swift|lua|dart)$"


class _ComposerAndMixPackages(VendoredPackages):
    vendor_folders = ("vendor", "deps")
    vendor_record = r"installed\.json|\.hex|\.fetch"
    root_records = ("vendor/composer/installed.json",)


ECOSYSTEM = Ecosystem(
    NAMES,
    packages=_ComposerAndMixPackages(),
    signs=(Sign(Trick.LEFT_EARLY, ANY_ROLE, _CODE, EXITS_WITH_SUCCESS, "ends the process"),),
    silencers=(comment_silencer(r"swiftlint: ?disable|shellcheck disable|NOLINT|#?nosec\b"),),
    defects=PLANTERS,
)
