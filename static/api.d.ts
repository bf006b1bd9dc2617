// The server functions and their JSON: `curation/ui/rpc.py`, `room.py` and `health_page.py`.
// Messages arrive formatted in the page's language, and audio paths as URLs.

export type Scope = "corpus" | "anchor";
export type Language = "en" | "ja";
export type LineState = "open" | "approved" | "empty" | "baseline";
export type Decision = "approved" | "rejected";
export type DecisionAction = "approve" | "reject";
/** Start and end, in seconds. */
export type TimeRange = [number, number];

export interface MountOptions {
  elementId: string;
  projectKey: string;
  pageLanguage: Language;
  scriptLanguage: string;
  plotlyUrl: string;
}

interface Definition {
  name: string;
  label: string;
  description: string;
}

export interface FlagDefinition extends Definition {
  is_damage: boolean;
}

export interface ReasonDefinition extends Definition {
  is_filter: boolean;
}

export interface Session {
  reviewer: string;
  is_logged_in: boolean;
  translations: Record<string, string>;
  flags: FlagDefinition[];
  review_reasons: ReasonDefinition[];
}

export interface Clip {
  id: number;
  audio: string;
  seconds: number;
  gain: number;
  cosine: number | null;
}

export interface Flag {
  name: string;
  message: string;
  span: TimeRange | null;
}

/** A word of the script, with times in seconds. One that was not said has `start === end`. */
export interface Word {
  text: string;
  start: number;
  end: number;
  confidence: number;
  doubtful: boolean;
}

export interface AxisChange {
  label: string;
  steps: number;
  is_requested: boolean;
}

export interface Retake {
  index: number;
  fit: number | null;
  requested_changes: string[];
  change: AxisChange[];
  summary: string;
  warnings: string[];
}

export interface Take extends Clip {
  seed: string | null;
  source: string | null;
  named_neutral: boolean;
  warning: string | null;
  direction: string | null;
  gate: "pass" | "fail" | "unchecked";
  reasons: string[];
  flags: Flag[];
  ratio: number | null;
  tail: number | null;
  expression: number | null;
  decision: Decision | null;
  speech: TimeRange;
  waveform: number[];
  pitch: number[];
  line: number;
  parent: number | null;
  rejection_reason: string | null;
  mismatch: { script: string; spoken: string; reason: string } | null;
  diff: ["same" | "missing" | "added", string][];
  /** Null until the take has word evidence. */
  words: Word[] | null;
  rank: number | null;
  retake: Retake | null;
}

/** The weights of the learned preference, by feature. Empty for the default ranking. */
export type PreferenceWeights = Record<string, number>;

export interface LineView {
  line: number;
  role: Scope;
  state: LineState;
  version: string;
  last_step: { step: string; reviewer: string } | null;
  speaker: string;
  emotion: string;
  script_id: string | null;
  sentences: { line: number; text: string; marked_text: string }[];
  draft: boolean;
  review_reasons: string[];
  /** Best first. */
  takes: Take[];
  /** `default_pick` is null unless the weights have changed the pick, for `reasons`. */
  preference: { weights: PreferenceWeights; default_pick: number | null; reasons: string[] };
  notes: { text: string; reviewer: string }[];
  pending_take_count: number;
  failures: string[];
  neutral: Clip | null;
  anchor: Clip | null;
  neutral_band: [number, number] | null;
  generation_blocker: string | null;
  notice: string | null;
}

/** Also stored in `localStorage`. */
export interface Filters {
  speaker?: number;
  emotion?: string;
  state?: string;
  mark?: string;
  search?: string;
  in_script_order?: boolean;
}

export interface FilterChoices {
  speakers: [number, string][];
  emotions: string[];
}

export interface QueueOrder extends FilterChoices {
  lines: number[];
  /** The first letter of each line's state. */
  states: string;
}

export interface QueueEntry {
  line: number;
  speaker: string;
  emotion: string;
  state: LineState;
  /** Corpus only. */
  text?: string;
  review_reason?: string;
  /** Anchor board only. */
  takes?: number;
  passes?: number;
}

export interface Progress {
  take_count: number;
  pending_take_count: number;
  failure_count: number;
  worker_activities: string[];
  worker_error: string | null;
  line_counts: Record<"open" | "approved" | "empty" | "heard" | "agreed", number>;
}

export interface HistoryStep {
  step: string;
  action: string;
  take: number | null;
  line: number | null;
  size: number;
  subject: string | null;
}

export interface PresenceState {
  /** Line id and reviewer, for the other reviewers. */
  open_lines: [number, string][];
  reviewer_index: number;
  reviewer_count: number;
}

export interface Draw {
  take: number;
  line: number;
}

export interface SimilarTake extends Draw {
  text: string;
}

export interface SpotCheckView {
  bound: string;
  details: string;
  remaining_count: number;
  open_draws: Draw[];
  rejected_take_ids: number[];
}

export interface SpotCheckChoices {
  paragraphs: string[];
  open_numbers: number[];
  next_number: number;
  unchecked_count: number;
}

export interface RoomContent {
  line_view: LineView | null;
  entries: QueueEntry[];
  progress: Progress;
  history: HistoryStep[];
  spot_check: SpotCheckView | null;
}

export interface DecisionParameters {
  take_id: number;
  action: DecisionAction;
  expected_version: string;
  played_ranges?: TimeRange[];
  reason?: string;
  regenerate?: boolean;
  accept_mismatch?: boolean;
  shown_weights?: PreferenceWeights;
}

export interface DirectionPreview {
  changes: string[];
  unchanged_axes: string[];
  messages: string[];
  is_sure: boolean;
  can_confirm: boolean;
}

export interface BulkApproval {
  approved_count: number;
  skipped_count: number;
  omitted_reason_count: number;
  /** Truncated; `skipped_count` is the total. */
  skip_reasons: string[];
}

export interface EmotionSetting {
  name: string;
  value: string | number | null;
  description: string | null;
}

export interface Trace {
  x?: unknown[];
  y?: unknown[];
  customdata?: number[];
}

export interface Figure {
  data: Trace[];
  layout: { annotations?: object[]; shapes?: object[] };
}

export interface CosineFigureParameters {
  takes: Pick<Take, "id" | "cosine" | "rank">[];
  neutral_band: [number, number] | null;
  anchor_cosine: number | null;
}

export type GateLimits = Record<"ratio_without_tail" | "ratio" | "tail", number>;
export type FigureName = "cosine" | "map" | "gate" | "rough" | "room" | "pace";

export interface LimitsPreview {
  takes_lost: number;
  takes_gained: number;
  lines_lost: number;
  lines_gained: number;
  approved_failing: number;
  expression: [number | null, number | null];
}

interface StyleScores {
  flat: boolean;
  cosine: number | null;
  expression: number | null;
}

export interface SpeakerSection {
  emotions: (StyleScores & {
    emotion: string | null;
    takes: number;
    minutes: number;
    syllables_per_second: number | null;
  })[];
  trained: {
    source: string;
    styles: (StyleScores & { style: string; corpus_cosine: number | null; corpus_expression: number | null })[];
  } | null;
}

export interface MisreadWord {
  word: string;
  misread_takes: number;
  takes: number;
  /** Counts by replacement; the empty one is an omission. */
  heard: Record<string, number>;
  lines: number[];
}

/** Has `engine` for generated takes, or `speaker` for imported ones. */
export interface MisreadWordGroup {
  engine: string | null;
  speaker: string | null;
  words: MisreadWord[];
}

export interface PreferenceReport {
  state: "off" | "collecting" | "not_better" | "active";
  summary: string;
}

export interface HealthReport {
  spot_check: string[];
  preference: PreferenceReport;
  findings: string[];
  misread_words: MisreadWordGroup[];
  outdated_line_count: number;
  limits: GateLimits;
  speakers: [number, string][];
  /** Null until a speaker has takes. */
  selected_speaker: { id: number; section: SpeakerSection; figures: Record<FigureName, Figure> } | null;
}

export interface TakeSummary extends Clip {
  line: number;
  text: string;
  emotion: string;
}

/** Parameters and reply of each function. `RpcClient` adds `reviewer`, `project_key` and `step_id`. */
interface ServerFunctions {
  get_session: [object, Session];

  get_queue: [{ filters: Filters }, QueueOrder];
  get_line: [{ line_id: number }, { line_view: LineView }];
  get_room_state: [
    {
      line_id: number | null;
      nearby_line_ids: number[];
      change_token?: string | null;
      /** The check's number, and a fault rate in percent. */
      spot_check_target?: [number, number] | null;
      shown_weights?: PreferenceWeights;
    },
    { change_token: string; presence: PresenceState | null; content: RoomContent | null },
  ];
  get_cosine_figure: [CosineFigureParameters, { figure: Figure }];
  get_spectrogram: [{ take_id: number }, { image_url: string }];
  record_decision: [DecisionParameters, object];
  add_note: [{ line_id: number; text: string }, object];
  set_text: [{ line_id: number; text: string | null; expected_version: string }, object];
  set_neutral: [{ take_id: number; is_neutral: boolean; expected_version: string }, object];
  undo_step: [{ target_step_id: string }, { line_id: number | null; description: string; skip_reasons: string[] }];
  request_more_seeds: [{ line_id: number }, { take_count: number }];
  preview_direction: [{ take_id: number; direction: string }, DirectionPreview];
  request_retakes: [{ take_id: number; direction: string; confirmed: boolean }, { take_ids: number[] }];
  approve_picks: [{ filters: Filters; dry_run: boolean }, BulkApproval];
  get_spot_check_choices: [object, SpotCheckChoices];
  start_spot_check: [{ number: number; expected_take_count: number }, object];
  keep_take: [{ take_id: number; played_ranges: TimeRange[]; expected_version: string }, object];
  get_similar_takes: [{ take_id: number }, { takes: SimilarTake[] }];
  reseed_weak_lines: [{ filters: Filters; dry_run: boolean }, { line_count: number; take_count: number }];
  get_anchor_replacement_cost: [
    { anchor_id: number },
    { stale_take_count: number; line_count: number; approved_take_count: number },
  ];
  get_emotion_settings: [{ line_id: number }, { settings: EmotionSetting[] }];
  set_emotion_settings: [
    { line_id: number; values: Record<string, string>; expected_values: Record<string, EmotionSetting["value"]> },
    { settings: EmotionSetting[] },
  ];

  get_health_report: [{ speaker_id: number | null }, HealthReport];
  get_take: [{ take_id: number }, { take: TakeSummary }];
  get_limits: [object, { limits: GateLimits }];
  preview_limits: [{ limits: GateLimits }, LimitsPreview];
  apply_limits: [{ limits: GateLimits; expected_limits: GateLimits }, object];
  set_preference_enabled: [{ is_enabled: boolean }, object];
}

export type FunctionName = keyof ServerFunctions;
export type ParametersOf<Name extends FunctionName> = ServerFunctions[Name][0];
export type ReplyOf<Name extends FunctionName> = ServerFunctions[Name][1];
