"""Recording sessions in PsychoPy and ioHub. Start at ``gazelab.experiment.run``.

Nothing is imported here: ioHub's server loads this package, and should start quickly.
"""
