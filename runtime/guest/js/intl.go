package js

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/rivo/uniseg"
	"github.com/tidwall/gjson"
	"golang.org/x/text/cases"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/hookwell/hookwell/runtime/guest/js/intl"
)

const (
	// maxLocaleTextBytes bounds the time of one comparison or change of case, which cannot be interrupted.
	maxLocaleTextBytes = 1 << 20
	fuelPerLocaleByte  = 8
	fuelPerLookup      = 500
)

// intlNatives serve prelude/intl. Their arguments are declared in prelude/0-host.ts.
func intlNatives() map[string]native {
	return map[string]native{
		"localeFact": localeFact, "zoneOffset": zoneOffset, "collate": compareTexts, "changeCase": changeCase,
		"likelyLocale": likelyLocale, "graphemes": graphemes,
	}
}

// localeFact gives a fact, or one member of it, or null.
func localeFact(c *nativeCall) (any, error) {
	fact := intl.Fact(c.text(0), c.text(1))
	c.Spend(fuelPerLookup + len(fact.Raw)/scannedPerFuel)
	if member := c.text(2); member != "" {
		fact = fact.Get(gjson.Escape(member))
	}
	return jsonText(cmp.Or(fact.Raw, "null")), nil
}

func zoneOffset(c *nativeCall) (any, error) {
	c.Spend(fuelPerLookup)
	ms, err := strconv.ParseInt(c.text(1), 10, 64)
	if err != nil {
		return nil, err
	}
	seconds, err := intl.Offset(c.text(0), time.UnixMilli(ms))
	return integer(seconds), err
}

func (c *nativeCall) localeText(i uint64) []byte {
	text := c.bytes(i)
	if len(text) > maxLocaleTextBytes {
		c.err = fmt.Errorf("Intl takes texts of up to %d MiB", maxLocaleTextBytes>>20) //nolint:staticcheck // It is a name.
		return nil
	}
	c.Spend(len(text) * fuelPerLocaleByte)
	return text
}

func (c *nativeCall) tag(i uint64) language.Tag {
	const maxTagBytes = 100
	text := c.text(i)
	return language.Make(text[:min(len(text), maxTagBytes)])
}

// collator is the last one that a guest used. A sort asks for the same one again and again.
type collator struct {
	locale string
	*collate.Collator
}

func compareTexts(c *nativeCall) (any, error) {
	if locale := c.text(0); c.collator.locale != locale || c.collator.Collator == nil {
		c.Spend(fuelPerLookup)
		c.collator = collator{locale, collate.New(c.tag(0))}
	}
	return integer(c.collator.Compare(c.localeText(1), c.localeText(2))), nil
}

func changeCase(c *nativeCall) (any, error) {
	caser := cases.Lower(c.tag(0))
	if c.bool(2) {
		caser = cases.Upper(c.tag(0))
	}
	return utf8Text(caser.Bytes(c.localeText(1))), nil
}

// likelyLocale gives a locale with its likeliest script and region.
func likelyLocale(c *nativeCall) (any, error) {
	c.Spend(fuelPerLookup)
	tag := c.tag(0)
	base, _ := tag.Base()
	script, _ := tag.Script()
	region, _ := tag.Region()
	return utf8Text(fmt.Sprintf("%s-%s-%s", base, script, region)), nil
}

func graphemes(c *nativeCall) (any, error) {
	clusters := []string{}
	for rest, state := c.localeText(0), -1; len(rest) > 0; {
		var cluster []byte
		cluster, rest, _, state = uniseg.FirstGraphemeCluster(rest, state)
		clusters = append(clusters, string(cluster))
	}
	return asJSON(clusters, nil)
}
