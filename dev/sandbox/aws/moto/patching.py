from moto.core import DEFAULT_ACCOUNT_ID as ACCOUNT

REGION = "us-west-2"


def backend(backends):
    return backends[ACCOUNT][REGION]


def after(cls, *names):
    """Runs the decorated function, with the object and the result, after each of these methods."""

    def wrap(original, fix):
        def wrapper(self, *args, **kwargs):
            result = original(self, *args, **kwargs)
            fix(self, result)
            return result

        return wrapper

    return lambda fix: [setattr(cls, name, wrap(getattr(cls, name), fix)) for name in names]


def action(cls):
    """Makes the decorated function the answer to the API action of its name."""
    return lambda method: setattr(cls, method.__name__, method)
