"""Browser tracks: BED9, GFF3, bigBed and bigWig, written as the records arrive."""

from annot.io.tracks.writers import FORMATS, SignalWriter, TrackWriter

__all__ = ["FORMATS", "SignalWriter", "TrackWriter"]
