"""`fairgain analyze`."""

from fairgain.commands.executor import execute
from fairgain.commands.keywords import command
from fairgain.studies.analyze.config import AnalyzeConfig
from fairgain.studies.analyze.run import analyze_outcomes
from fairgain.studies.audit.result import AuditResult


@command(AnalyzeConfig)
def run_analyze(config: AnalyzeConfig) -> AuditResult:
    """Analyse a table of outcomes."""
    return execute(config, analyze_outcomes)
