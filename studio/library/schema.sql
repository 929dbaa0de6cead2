-- Times are seconds since 1970.

CREATE TABLE clips (digest TEXT PRIMARY KEY, bytes INTEGER NOT NULL);

CREATE TABLE voices (
    key TEXT PRIMARY KEY,  -- the name, folded
    name TEXT NOT NULL,
    clip TEXT NOT NULL REFERENCES clips,
    seconds REAL NOT NULL,
    transcript TEXT NOT NULL,
    in_context INTEGER NOT NULL,
    description TEXT NOT NULL,
    synthetic INTEGER NOT NULL,
    created REAL NOT NULL
);

CREATE TABLE takes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created REAL NOT NULL,
    starred INTEGER NOT NULL DEFAULT 0,
    sealed_by INTEGER REFERENCES tests,  -- hidden until that blind test ends
    clip TEXT REFERENCES clips,
    bytes INTEGER NOT NULL,
    model_source TEXT NOT NULL,  -- what loads the model again, which a trace does not say
    -- The rest repeats the trace, for listing and searching.
    model TEXT NOT NULL,
    voice TEXT NOT NULL,
    seed TEXT NOT NULL,
    mask_frames INTEGER NOT NULL,
    seconds REAL NOT NULL,
    onset_ms REAL,
    verdict TEXT NOT NULL,
    words TEXT NOT NULL,
    text TEXT NOT NULL
);

CREATE INDEX takes_by_clip ON takes (clip);

CREATE TABLE tests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    created REAL NOT NULL,
    kind TEXT NOT NULL,
    first_arm TEXT NOT NULL,
    second_arm TEXT NOT NULL,
    aligned INTEGER NOT NULL,
    matched INTEGER NOT NULL,
    identical_pairs INTEGER NOT NULL,
    ended REAL
);

-- Take ids are no foreign keys here, because a vote outlives its takes.
CREATE TABLE trials (
    test INTEGER NOT NULL REFERENCES tests,
    number INTEGER NOT NULL,
    text TEXT NOT NULL,
    seed TEXT NOT NULL,
    take_a INTEGER NOT NULL,
    take_b INTEGER NOT NULL,
    first_arm_is TEXT NOT NULL,  -- A or B
    x_is TEXT,  -- A or B, in ABX
    vote TEXT,  -- A, B or neither
    voted REAL,
    PRIMARY KEY (test, number)
);
