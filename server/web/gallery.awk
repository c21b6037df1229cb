# Prints the gallery as JSON: the `json` blocks of the Markdown pages named, then the other files
# whole. A CSV file has the `type=` that a page's command gives it. The browser drops what is no job.

function quoted(text,    parts, count, i, out) {
    count = split(text, parts, "\\")
    out = parts[1]
    for (i = 2; i <= count; i++) out = out "\\\\" parts[i]
    gsub(/"/, "\\\"", out)
    gsub(/\t/, "\\t", out)
    gsub(/\r/, "\\r", out)
    gsub(/\n/, "\\n", out)
    return "\"" out "\""
}

function emit() {
    if (text == "") return
    printf "%s{\"file\": %s, \"heading\": %s, \"type\": %s, \"text\": %s}\n",
        (emitted++ ? "," : ""), quoted(file), quoted(heading), quoted(type_of[file]), quoted(text)
    text = ""
}

BEGIN { print "[" }
FNR == 1 { emit(); file = FILENAME; sub(/.*\//, "", file); heading = "" }
file !~ /\.md$/ { text = text $0 "\n"; next }
/^```/ { emit(); fence = fence ? "" : $0; next }
fence == "```sh" {
    command = (command ~ /\\$/ ? command : "") $0
    if (match(command, /examples\/[-a-z0-9]+\.csv/)) {
        table = substr(command, RSTART + 9, RLENGTH - 9)
        if (match(command, /type=[a-z]+/)) type_of[table] = substr(command, RSTART + 5, RLENGTH - 5)
    }
}
fence == "```json" { text = text $0 "\n" }
!fence && /^#+ / { heading = $0; gsub(/^#+ |`/, "", heading) }
END { emit(); print "]" }
