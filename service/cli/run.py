"""tilegate run"""

from service.cli.options import ConfigArgument


def run(config: ConfigArgument) -> None:
    """Run the daemon for one line, until SIGTERM or Ctrl-C."""
    from config.line import read_line
    from service.runtime.daemon import run_daemon

    run_daemon(read_line(config))
