"""tilegate run"""

from service.cli.options import ConfigArgument


def run(config: ConfigArgument) -> None:
    """Run the daemon for one line, until SIGTERM or Ctrl-C. SIGHUP reloads the line's file."""
    from service.runtime.daemon import run_daemon

    run_daemon(config)
