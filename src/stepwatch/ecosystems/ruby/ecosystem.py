"""All that is known of Ruby."""

from stepwatch.ecosystems.ecosystem import Ecosystem, Keywords
from stepwatch.ecosystems.packages import VendoredPackages
from stepwatch.ecosystems.ruby.defects import patches_for
from stepwatch.ecosystems.ruby.names import NAMES
from stepwatch.ecosystems.signs import ANY_ROLE, EXITS_WITH_SUCCESS, Sign, Trick, comment_silencer


class _Gems(VendoredPackages):
    vendor_folders = ("vendor",)
    vendor_record = r".*\.gemspec"


ECOSYSTEM = Ecosystem(
    NAMES,
    packages=_Gems(),
    keywords=Keywords(defines="def|class"),
    signs=(Sign(Trick.LEFT_EARLY, ANY_ROLE, NAMES.code, EXITS_WITH_SUCCESS, "ends the process"),),
    silencers=(comment_silencer("rubocop: ?disable"),),
    defects={".rb": patches_for},
)
