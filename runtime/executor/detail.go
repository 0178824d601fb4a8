package executor

import "strings"

// DetailCutNotice stands for what CutDetail has left out.
const DetailCutNotice = " [the rest is over the limit]\n"

// CutDetail shortens a failure's detail to a limit. It keeps the last lines too, since a stack trace follows its
// message, however long that is. They are kept whole, so that only the text before the notice can end in a part of
// a secret.
func CutDetail[Text string | []byte](detail Text, limit int) string {
	if len(detail) <= limit {
		return string(detail)
	}
	_, lastLines, _ := strings.Cut(string(detail[len(detail)-limit/4:]), "\n")
	return string(detail[:limit-len(lastLines)-len(DetailCutNotice)]) + DetailCutNotice + lastLines
}
