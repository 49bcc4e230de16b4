"""The project file's format. Its version is the number of migrations that it has had; a released one never changes."""

APPLICATION_ID = 0x54434C41  # "TCLA"
OVERALL_ID, OTHER_ID = 1, 2
NO_ISSUE = 0  # as a mention's `issue_id`, where NULL is one that is still to be filed
AS_GIVEN = 0  # as its `sorted_id`: its topic came with it, and the encoder has no say

MIGRATIONS = {
    "first tables": """
CREATE TABLE settings (value TEXT NOT NULL, version INTEGER NOT NULL);
INSERT INTO settings VALUES ('{}', 0);

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, digest TEXT NOT NULL, added TEXT NOT NULL,
    columns TEXT NOT NULL DEFAULT '[]', arrow_schema BLOB, texts TEXT NOT NULL DEFAULT '[]', aspect_column TEXT
);
-- A review shows the rows and texts of the newest file that has it. Older ones stay, in case that file is taken out.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file_id INTEGER NOT NULL, id_key INTEGER, cells_key INTEGER NOT NULL
);
CREATE INDEX reviews_by_id_key ON reviews (id_key) WHERE id_key IS NOT NULL;
CREATE INDEX reviews_by_cells_key ON reviews (cells_key);
CREATE TABLE rows (
    id INTEGER PRIMARY KEY, file_id INTEGER NOT NULL, number INTEGER NOT NULL, review_id INTEGER NOT NULL,
    cells TEXT NOT NULL, text_ids TEXT NOT NULL
);
CREATE INDEX rows_by_review ON rows (review_id);
-- A text with no status is still to be judged.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY, review_id INTEGER NOT NULL, file_id INTEGER NOT NULL, heading TEXT NOT NULL,
    text TEXT NOT NULL, asked TEXT, status TEXT, absent TEXT, is_read INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX texts_by_review ON texts (review_id);
CREATE INDEX unjudged_texts ON texts (id) WHERE status IS NULL;

-- A mention as it stands, with any correction. One that is struck out has the prediction ''.
CREATE TABLE mentions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, text_id INTEGER NOT NULL, start INTEGER NOT NULL, stop INTEGER NOT NULL,
    aspect TEXT NOT NULL, implicit INTEGER NOT NULL, prediction TEXT NOT NULL, request INTEGER NOT NULL,
    confidence REAL NOT NULL, opinions TEXT NOT NULL, probabilities TEXT NOT NULL,
    context_start INTEGER NOT NULL, context_stop INTEGER NOT NULL,
    reading_id INTEGER, sorted_id INTEGER, topic_id INTEGER, issue_id INTEGER
);
CREATE INDEX mentions_by_text ON mentions (text_id);
CREATE INDEX mentions_by_topic ON mentions (topic_id, issue_id) WHERE topic_id IS NOT NULL;
-- What the user has decided of a mention, and what the model had said, if it found the mention at all.
CREATE TABLE corrections (
    mention_id INTEGER PRIMARY KEY, judged TEXT, sets_verdict INTEGER NOT NULL DEFAULT 0,
    sets_topic INTEGER NOT NULL DEFAULT 0, sets_issue INTEGER NOT NULL DEFAULT 0
);
-- Each mention as it stood before a version, which tells the user's edits in an export from what has changed since.
CREATE TABLE history (
    mention_id INTEGER NOT NULL, version INTEGER NOT NULL, start INTEGER, stop INTEGER, prediction TEXT,
    request INTEGER, confidence REAL, opinions TEXT, topic_id INTEGER, issue_id INTEGER,
    PRIMARY KEY (mention_id, version)
) WITHOUT ROWID;
CREATE TRIGGER remember BEFORE UPDATE OF start, stop, prediction, request, confidence, opinions, topic_id, issue_id
ON mentions WHEN old.topic_id != new.topic_id OR (old.issue_id NOT NULL AND old.issue_id IS NOT new.issue_id)
    OR (old.start, old.stop, old.prediction, old.request, old.confidence, old.opinions)
    != (new.start, new.stop, new.prediction, new.request, new.confidence, new.opinions)
BEGIN
    INSERT OR IGNORE INTO history SELECT old.id, version, old.start, old.stop, old.prediction, old.request,
        old.confidence, old.opinions, old.topic_id, old.issue_id FROM settings;
END;
CREATE TRIGGER forget AFTER DELETE ON mentions
BEGIN
    DELETE FROM history WHERE mention_id = old.id;
    DELETE FROM corrections WHERE mention_id = old.id;
END;

-- What the topic encoder read of a mention. The id is a hash, by which those of one sentence stand together.
CREATE TABLE readings (id INTEGER PRIMARY KEY, reading TEXT NOT NULL, vector BLOB NOT NULL);
-- Mentions are sorted by a topic's `meaning` and `words`, which neither a new name nor a merge changes.
CREATE TABLE topics (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, former_names TEXT NOT NULL DEFAULT '[]',
    merged_into INTEGER, meaning TEXT, words TEXT NOT NULL DEFAULT '[]', just_unlisted INTEGER NOT NULL DEFAULT 0
);
INSERT INTO topics (name, meaning) VALUES ('overall', 'overall'), ('other', 'other');
CREATE TABLE issues (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, former_names TEXT NOT NULL DEFAULT '[]',
    merged_into INTEGER, topic_id INTEGER NOT NULL, centre BLOB
);
""",
}
FORMAT_VERSION = len(MIGRATIONS)
