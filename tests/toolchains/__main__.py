import importlib
import pkgutil

from tests import toolchains

for module in pkgutil.iter_modules(toolchains.__path__):
    if module.name != "__main__":
        importlib.import_module(f"{toolchains.__name__}.{module.name}").install()
