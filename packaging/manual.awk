# Turns --help into a man page. That is a usage line, a summary, lists under headings such as "Options:", and then
# paragraphs, whose indented lines are kept as they are.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function begin_section(name) {
    section = name
    print ".SH " name
}

function end_verbatim() {
    if (is_verbatim) print ".fi\n.RE"
    is_verbatim = 0
}

function is_list() { return section ~ /^(COMMANDS|OPTIONS|ENVIRONMENT)$/ }

NR == 1 { usage = substr($0, length("Usage: ") + 1) }
NR < 3 { next }

NR == 3 {
    summary = $0
    sub(/\.$/, "", summary)
    printf ".TH %s 1 \"\" \"%s\"\n.nh\n.ad l\n", toupper(title), version
    print ".SH NAME\n" title " \\- " escaped(summary) "\n.SH SYNOPSIS\n" escaped(usage) "\n.PP"
    next
}

/^$/ {
    end_verbatim()
    after_gap = 1
    next
}

/^(Commands|Options|Environment|Examples?):$/ {
    begin_section(toupper(substr($0, 1, length($0) - 1)))
    after_gap = 0
    next
}

after_gap {
    if (is_list()) begin_section("DESCRIPTION")
    else print ".PP"
    after_gap = 0
}

is_list() && /^  [^ ]/ {
    match(substr($0, 3) "  ", /  +/)
    term = substr($0, 3, RSTART - 1)
    print ".TP\n\\fB" escaped(term) "\\fR\n" escaped(substr($0, 2 + RSTART + RLENGTH))
    if (section == "COMMANDS") related = related ",\n\\fB" title "-" term "\\fR(1)"
    next
}

is_list() { sub(/^ +/, "") }

/^  / {
    if (!is_verbatim) print ".RS 2\n.nf"
    is_verbatim = 1
    print escaped(substr($0, 3))
    next
}

{
    end_verbatim()
    print escaped($0)
}

END {
    end_verbatim()
    print ".SH SEE ALSO\n\\fB" (title == "heapfleet" ? "heapfleet-uplink" : "heapfleet") "\\fR(1)" related
}
