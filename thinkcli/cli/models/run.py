"""Run `thinkcli models`."""

from thinkcli.cli.models.options import ModelsOptions
from thinkcli.cli.options import provider_or_id
from thinkcli.core.errors import UsageError
from thinkcli.store import key_file, settings
from thinkcli.store.resolver import Resolver, Selection
from thinkcli.ui.plain import models as show


def run(options: ModelsOptions) -> int:
    resolver = Resolver(settings.load())
    catalog = resolver.catalog
    name, model = catalog.split_id(*provider_or_id(options.provider, options.model or options.name))
    if options.live:
        setup = resolver.setup(Selection(name, address=options.address()))
        if model or not setup.provider:
            raise UsageError("--live lists one provider's models: name a provider or a --base-url, and no model.")
        provider = catalog.provider(setup.provider)
        served = resolver.served_models(provider.name, setup.address)
        show.served(provider, served, options.wire, options.as_json)
    elif options.base_url:
        raise UsageError("--base-url is about a real server, so it needs --live.")
    elif model:
        show.model(catalog.provider_of(name, model).target(model, options.wire), options.as_json)
    elif name:
        show.provider(catalog.provider(name), options.wire, key_file.load(), options.as_json)
    else:
        show.providers(catalog.providers(), key_file.load(), options.as_json)
    return 0
