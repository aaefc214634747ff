"""Each default and limit, once, for the API, the forms and the commands. Imports nothing."""

SEED = 0
ACTIVITY_THRESHOLD = 2.65
CLUSTERS = 2
HYBRID_CLUSTERS = 12
BORDER_ACTIVITY_THRESHOLD = 1.65
BORDER_ALPHA = 0.66
BORDER_P = 0.8
LARGEST_DEFAULT_LEVEL = 2**24  # pixels in a plane of the pyramid level that a widget starts on
MATCH_IOU = 0.5
BOUNDARY_TOLERANCE = 2.0  # pixels
SHAPE_MEASURES = ("perimeter", "form_factor", "eccentricity", "mean_intensity")
ALL_MEASURES = ("area", "count", *SHAPE_MEASURES, "boundary")
MEASURES = ("area", "count")

MAX_SEED = 2**64 - 1
MAX_CHANNELS = 128
MAX_CLASSES = 64
MAX_CLUSTERS = 255
MAX_ACTIVITY_THRESHOLD = 100.0
MAX_PIXELS = 2**40
MAX_DISPLAYED_PLANE = 2**28  # pixels in a plane of a layer that a widget makes
MAX_MASK_PIXELS = 2**30  # of a mask that is scored or turned into objects
MAX_BYTES_IN_MEMORY = 2**33
MAX_ARCHIVE_BYTES = 2**28  # a .chromaseg file, unpacked
MAX_DOCUMENT_BYTES = 2**24  # the JSON in it
MAX_PAINTED_PIXELS = 2**28  # in one project
