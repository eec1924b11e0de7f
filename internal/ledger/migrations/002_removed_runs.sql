-- Lists of runs leave out those that gc removed, without reading all their records.
CREATE INDEX removed_runs ON events (run) WHERE kind = 'run.removed';
