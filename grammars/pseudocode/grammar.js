/**
 * Pseudocode as papers print it. docs/pseudocode.md describes the language.
 *
 * A word is a keyword only where the grammar has room for that keyword, so `to`, `step` and `weight` stay free as
 * names. Only the words in RESERVED never name a variable.
 */

const PREC = { or: 1, and: 2, not: 3, compare: 4, add: 5, multiply: 6, sign: 7, power: 8, target: 9 };
const RESERVED = ["for", "while", "repeat", "until", "if", "else", "goto", "break", "continue", "return"];
const PROCEDURES = ["algorithm", "function", "procedure"];
// These may start a statement, and yet `output[i] = 0` or `end = n` assigns to a variable.
const ASSIGNABLE = ["input", "output", "end", "go", "graph", "postfix", ...PROCEDURES];
const MINUS = ["-", "−", "–", "—", "‐", "‑"];

const caseless = (word) => word.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
const pattern = (word) => new RegExp(caseless(word));
const keyword = (word) => alias(pattern(word), word);
const spelled = (name, ...others) => choice(name, ...others.map((other) => alias(other, name)));
const commas = (rule) => seq(rule, repeat(seq(",", rule)));

const minus = spelled(...MINUS);
const becomes = spelled("=", ":=", "≔", "←", "⟵", "<-");
const arrow = spelled("->", "→", "⟶", ...MINUS.slice(1).map((dash) => `${dash}>`));

const jumps = ($) => [$.goto_statement, $.break_statement, $.continue_statement, $.return_statement];
const statementsWithoutIf = ($) => [
  $.assignment,
  $.store,
  $.call_statement,
  $.input_statement,
  $.output_statement,
  $.for_statement,
  $.while_statement,
  $.repeat_statement,
  ...jumps($),
  $.omission,
];

const lines = ($, item) => seq(repeat(choice($._separator, seq(item, $._separator))), optional(item));
const statements = ($, item) =>
  seq(repeat(choice($._separator, $.label, seq(item, $._separator))), optional(item));
const body = ($) => statements($, $._statement);
const opener = ($, word) => choice(keyword(word), ":", $._separator);
const closer = (...words) =>
  choice(
    seq(keyword("end"), optional(choice(...words.map(keyword)))),
    ...words.map((word) => alias(pattern(`end${word}`), "end")),
  );
const branch = ($) =>
  seq(
    field("condition", $._expression),
    opener($, "then"),
    body($),
    choice(closer("if"), field("alternative", choice($.else_if_clause, $.else_clause))),
  );

module.exports = grammar({
  name: "pseudocode",

  word: ($) => $.identifier,
  reserved: { global: () => RESERVED.map(pattern) },
  extras: ($) => [/[ \t\f\v\u00a0\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]/, /\\[ \t]*(\r\n|\r|\n)/, $.comment],
  supertypes: ($) => [$._statement, $._expression],

  rules: {
    source_file: ($) => statements($, choice($._statement, $.procedure, $.graph_block, $.postfix_block)),

    _separator: ($) => choice($._line_end, ";"),
    _line_end: () => /\r\n|\r|\n/,

    procedure: ($) =>
      seq(
        choice(...PROCEDURES.map(keyword)),
        field("name", $.identifier),
        optional(field("parameters", $.parameters)),
        choice(":", $._separator),
        body($),
        closer(...PROCEDURES),
      ),
    parameters: ($) => seq("(", optional(commas($.identifier)), ")"),

    // Statements

    _statement: ($) => choice(...statementsWithoutIf($), $.if_statement, $.conditional_jump),

    label: ($) => seq(field("name", choice($.identifier, $.number, alias(pattern("end"), $.identifier))), ":"),

    assignment: ($) =>
      seq(
        field("target", $._target),
        field("operator", choice(becomes, "+=", spelled("-=", "−=", "–="), "*=", "/=")),
        field("value", $._expression),
      ),
    _target: ($) =>
      prec(PREC.target, choice($._place, $._assignable_keyword, alias($._keyword_element, $.element))),
    _assignable_keyword: ($) => choice(...ASSIGNABLE.map((word) => alias(pattern(word), $.identifier))),
    _keyword_element: ($) =>
      seq(field("array", choice($._assignable_keyword, alias($._keyword_element, $.element))), $._subscripts),
    _place: ($) => prec(PREC.target, choice($.identifier, $.element)),

    store: ($) => seq(field("value", $._expression), arrow, field("target", $._place)),
    call_statement: ($) => $.call,

    input_statement: ($) =>
      seq(keyword("input"), optional(seq(field("channel", $.identifier), arrow)), commas(field("target", $._place))),
    output_statement: ($) =>
      seq(
        keyword("output"),
        commas(field("value", choice($._expression, $.string))),
        optional(seq(arrow, field("channel", $.identifier))),
      ),

    for_statement: ($) =>
      seq(
        keyword("for"),
        field("index", $.identifier),
        choice(becomes, keyword("from"), keyword("in")),
        field("first", $._expression),
        field("direction", choice(",", "..", ":", $.and_so_on, keyword("to"), keyword("downto"), $.down_to)),
        field("last", $._expression),
        optional(seq(choice(",", keyword("step"), keyword("by")), field("step", $._expression))),
        opener($, "do"),
        body($),
        closer("for"),
      ),
    // The middle of `1, 2, …, n`. As one token, its `2` is never taken for the last value.
    and_so_on: () => /,[ \t]*([0-9]+[ \t]*,[ \t]*)?(\. ?\. ?\.|…|⋯)[ \t]*,/,
    down_to: () => seq(keyword("down"), keyword("to")),

    while_statement: ($) =>
      seq(keyword("while"), field("condition", $._expression), opener($, "do"), body($), closer("while")),
    repeat_statement: ($) =>
      seq(keyword("repeat"), optional(":"), body($), keyword("until"), field("condition", $._expression)),

    if_statement: ($) => seq(keyword("if"), branch($)),
    else_if_clause: ($) =>
      prec(
        1,
        seq(
          choice(
            seq(keyword("else"), keyword("if")),
            ...["elseif", "elsif", "elif"].map((word) => alias(pattern(word), "elseif")),
          ),
          branch($),
        ),
      ),
    // An `if` on the line of an `else` continues the chain, so no other statement that starts with `if` stands there.
    else_clause: ($) =>
      seq(
        keyword("else"),
        choice(
          seq(choice(":", $._separator), body($)),
          seq($._after_else, optional(seq($._separator, body($)))),
          blank(),
        ),
        closer("if"),
      ),
    _after_else: ($) => choice(...statementsWithoutIf($)),

    conditional_jump: ($) => seq(keyword("if"), field("condition", $._expression), $._jump),
    _jump: ($) => choice(...jumps($)),
    goto_statement: ($) =>
      seq(choice(keyword("goto"), seq(keyword("go"), keyword("to"))), field("label", choice($.identifier, $.number))),
    break_statement: () => keyword("break"),
    continue_statement: () => keyword("continue"),
    return_statement: ($) => seq(keyword("return"), optional(field("value", $._expression))),
    omission: () => choice("...", "…", "⋯", "⋮"),

    // Expressions

    _expression: ($) =>
      choice(
        $.identifier,
        $.element,
        $.number,
        $.boolean,
        $.infinity,
        $.call,
        $.rounding,
        $.parenthesized,
        $.unary,
        $.binary,
      ),

    element: ($) => seq(field("array", choice($.identifier, $.element)), $._subscripts),
    _subscripts: ($) => seq("[", commas(field("subscript", $._expression)), "]"),
    call: ($) => seq(field("function", $.identifier), "(", optional(commas(field("argument", $._expression))), ")"),
    rounding: ($) => choice(seq("⌊", $._expression, "⌋"), seq("⌈", $._expression, "⌉")),
    parenthesized: ($) => seq("(", $._expression, ")"),

    unary: ($) =>
      choice(
        ...[
          [PREC.not, choice(keyword("not"), alias("¬", "not"))],
          [PREC.sign, choice(minus, "+", "!")],
        ].map(([level, operator]) => prec(level, seq(field("operator", operator), field("operand", $._expression)))),
      ),

    binary: ($) =>
      choice(
        ...[
          [prec.left, PREC.or, choice(keyword("or"), alias("∨", "or"), alias("||", "or"))],
          [prec.left, PREC.and, choice(keyword("and"), alias("∧", "and"), alias("&&", "and"))],
          [prec.left, PREC.compare, choice("=", "==", spelled("!=", "≠", "<>"), "<", ">")],
          [prec.left, PREC.compare, choice(spelled("<=", "≤", "⩽", "≦"), spelled(">=", "≥", "⩾", "≧"))],
          [prec.left, PREC.add, choice("+", minus)],
          [prec.left, PREC.multiply, choice(spelled("*", "×", "·", "⋅", "∗"), spelled("/", "÷", "∕"))],
          [prec.left, PREC.multiply, choice(keyword("div"), keyword("mod"), alias("%", "mod"))],
          [prec.right, PREC.power, spelled("^", "**")],
        ].map(([associate, level, operator]) =>
          associate(
            level,
            seq(field("left", $._expression), field("operator", operator), field("right", $._expression)),
          ),
        ),
      ),

    // Graph blocks

    graph_block: ($) =>
      seq(
        keyword("graph"),
        optional(field("name", $.identifier)),
        $._separator,
        lines($, choice($.arc, $.weight, $.vertex)),
        closer("graph"),
      ),
    arc: ($) =>
      seq(
        field("source", $.vertex),
        optional(seq(".", field("branch", $.vertex))),
        arrow,
        commas(field("target", $.vertex)),
      ),
    weight: ($) => seq(keyword("weight"), field("vertex", $.vertex), becomes, field("value", $.number)),
    vertex: () => /[0-9]+/,

    // Postfix blocks. Every name is free in one, so only the two words `end postfix` close it.

    postfix_block: ($) =>
      seq(
        keyword("postfix"),
        optional(field("name", $.operand)),
        $._line_end,
        repeat(choice($._line_end, $.operand, alias($._signed_number, $.number), $.string, $.command)),
        alias(new RegExp(`${caseless("end")}[ \\t]+${caseless("postfix")}`), "end"),
      ),
    operand: () => /[\p{L}_$][\p{L}\p{M}\p{Nd}_$₀-₉'′″]*/,
    _signed_number: () => /-?([0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|∞)/,
    command: () => /@[a-zA-Z-]+(\/[0-9]+)?|[-+*\/%=<>!&|^~,.?:\[\]−–×·≤≥≠←→]+/,

    // Tokens. Of two patterns that match one word the earlier wins, so every keyword comes before `identifier`.

    boolean: () => choice(keyword("true"), keyword("false")),
    identifier: () => /[\p{L}_][\p{L}\p{M}\p{Nd}_₀-₉'′″]*/,
    number: () => /([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+−]?[0-9]+)?/,
    infinity: () => "∞",
    string: () => /"([^"\\\r\n]|\\[^\r\n])*"|“[^”\r\n]*”/,
    comment: () => /#[^\r\n]*/,
  },
});
