// The document that data.c writes. A string among a table's members is a column (column.h), and
// text is an index into `strings`.

/**
 * @typedef {object} Data
 * @property {ProfileData} profile
 * @property {ProfileData} [base]
 * @property {Comparison} [comparison]
 *
 * @typedef {object} Comparison
 * @property {string} unit
 * @property {"same" | "better" | "worse" | "inconclusive"} outcome
 * @property {string[]} lines
 * @property {Warning[]} warnings Those of its profiles too.
 * @property {number[]} significant The rows of the functions that have changed.
 *
 * @typedef {object} ProfileData
 * @property {string | null} label
 * @property {number} scale
 * @property {Facts} facts
 * @property {Table<"name" | "module" | "file" | "kind" | "row">} functions
 * @property {Table<"end">} locations
 * @property {Table<"fn" | "file" | "line">} frames
 * @property {Table<"distance" | "location">} stacks
 * @property {number[][]} processes Host, container, name, PID, and PID in the container.
 * @property {Table<"process" | "tid" | "name">} threads
 * @property {SeriesData[]} series
 * @property {SourceData[]} sources
 * @property {string[]} strings
 *
 * @typedef {Table<"time_us" | "period" | "stack" | "thread" | "cut" | "state" | "span_us"> & SeriesFacts} SeriesData
 *
 * @typedef {object} SeriesFacts
 * @property {string} event
 * @property {string} unit
 * @property {string} choice
 * @property {number} frequency_hz
 * @property {number} events_per_weight
 * @property {number} ns_per_weight
 * @property {number} has_states If not, those two columns say nothing.
 *
 * @typedef {object} SourceData
 * @property {string} file As the profile names it.
 * @property {string} path Where it was found.
 * @property {[number, ...string[]][]} runs A line's number, then the text from there on.
 *
 * @typedef {object} Facts
 * @property {boolean} is_recorded If not, it is another tool's file: a sample is a sum, with no time.
 * @property {string | null} filter The flags of pcctl's that picked its samples.
 * @property {string | null} start
 * @property {number} duration_s
 * @property {string | null} mode
 * @property {string | null} capture
 * @property {number} lost
 * @property {number | null} cpu_coverage
 * @property {number | null} complete_stacks
 * @property {number | null} named_frames
 * @property {Target[]} targets
 * @property {Digest} digest
 * @property {string[]} notes
 * @property {Warning[]} warnings
 *
 * @typedef {object} Digest As in digest.h.
 * @property {string[]} lines
 * @property {{title: string, alignments: string, headings: string[], rows: {cells: string[], share: number | null}[]}[]} tables
 * @property {[fromUs: number, toUs: number][]} marks
 * @property {string | null} mark_label
 *
 * @typedef {{message: string, hint: string | null}} Warning
 *
 * @typedef {object} Target
 * @property {string | null} host
 * @property {number} host_cpus Or 0.
 * @property {string | null} host_system
 * @property {string | null} kind
 * @property {string} name
 * @property {string | null} container
 * @property {string | null} container_id
 * @property {string | null} image
 * @property {string | null} image_id
 * @property {number | null} cpu_used
 * @property {{used: number | null, quota: number | null, throttled: number | null}} cpu
 * @property {number} waited Seconds of waiting for a CPU, in each second.
 * @property {boolean} limited
 * @property {string | null} ending
 */

/**
 * @template {string} Column
 * @typedef {{length: number} & Record<Column, string>} Table
 */

export {};
