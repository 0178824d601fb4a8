package eventstore

import (
	"sync"

	"github.com/hookwell/hookwell/domain"
)

// loans are the modules that are in memory alone, for as long as somebody needs them.
type loans struct {
	mu     sync.Mutex
	byHash map[string]*loan
}

type loan struct {
	content []byte
	lenders int
}

// Lend lets Get find content, without storing it, until takeBack is called.
func (m *Modules) Lend(content []byte) (takeBack func()) {
	hash, l := domain.ModuleHash(content), &m.loans
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[string]*loan{}
	}
	if l.byHash[hash] == nil {
		l.byHash[hash] = &loan{content: content}
	}
	l.byHash[hash].lenders++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.byHash[hash].lenders--; l.byHash[hash].lenders == 0 {
			delete(l.byHash, hash)
		}
	}
}

func (l *loans) find(hash string) (content []byte, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if lent := l.byHash[hash]; lent != nil {
		return lent.content, true
	}
	return nil, false
}
