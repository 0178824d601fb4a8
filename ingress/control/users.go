package control

import (
	"context"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const maxUsers = 1000

// UserService manages accounts.
type UserService struct{ *core }

// UserRef names a user.
type UserRef struct {
	Name string `json:"name"`
}

// UserInfo describes a user. SetupURL is set only by AddUser and InviteUser: it is not stored.
type UserInfo struct {
	Name         string    `json:"name"`
	Operator     bool      `json:"operator"`
	HasPassword  bool      `json:"has_password"`
	PackageCount int       `json:"package_count"`
	Undelivered  int       `json:"undelivered"`
	CreatedAt    time.Time `json:"created_at"`
	SetupURL     string    `json:"setup_url,omitempty"`
	Disk         DiskInfo  `json:"disk"`
}

// DiskInfo is what an account has on the disk and may have, in bytes.
type DiskInfo struct {
	Used  int64            `json:"used"`
	Parts domain.DiskUsage `json:"parts"`
	Quota int64            `json:"quota"`
	// QuotaSet says that the operator chose the quota. Otherwise it is the account's share of the disk as it is now.
	QuotaSet bool `json:"quota_set"`
	// Full says that the account's deliveries are being refused.
	Full bool `json:"full"`
}

func (c *core) userInfo(w change, a *domain.Account) UserInfo {
	q := w.Quota(a.ID)
	return UserInfo{
		Name: a.Name, Operator: a.Operator, HasPassword: !a.PasswordSetAt.IsZero(), PackageCount: w.Packages.Count(a.ID),
		CreatedAt: a.CreatedAt, Disk: DiskInfo{q.Used.Total(), q.Used, q.Limit, q.IsSet, q.Full()},
		Undelivered: c.undelivered(w.Packages.Of(a.ID)...),
	}
}

// userName reads a name as a person may type it: in any case, and with or without its @.
func userName(typed string) string {
	return strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
}

func findUser(catalog *domain.Catalog, name string) (*domain.Account, error) {
	if account := catalog.Accounts.Named("", userName(name)); account != nil {
		return account, nil
	}
	return nil, domain.NotFound("there is no user %.50q: see `hookwell user list`", name)
}

// Add creates an account with no password, and returns the link at which its owner chooses one.
func (c *UserService) Add(ctx context.Context, caller Caller, in UserRef) (info UserInfo, err error) {
	if err := caller.mustOperate("add users"); err != nil {
		return info, err
	}
	name := userName(in.Name)
	if err := domain.CheckAccountName(name); err != nil {
		return info, err
	}
	err = c.change(ctx, caller, func(w change) error {
		if w.Accounts.Named("", name) != nil {
			return domain.Errorf(domain.CodeConflict, "there is already a user %s: for a new set-up link run `hookwell user passwd %[1]s --link`", name)
		}
		if w.Accounts.Count("") >= maxUsers {
			return domain.Invalid("a server may have %d users: remove one with `hookwell user remove`", maxUsers)
		}
		account := w.Accounts.ByID(w.Append(newID("acc"), caller.Actor, &domain.AccountCreated{Name: name}).Account)
		info = c.userInfo(w, account)
		info.SetupURL = c.issueLink(w, account, false)
		return nil
	})
	return info, err
}

// Users lists users, by name.
type Users struct {
	Users []UserInfo `json:"users"`
}

// List describes every account.
func (c *UserService) List(ctx context.Context, caller Caller, _ None) (out Users, err error) {
	if err := caller.mustOperate("list users"); err != nil {
		return Users{}, err
	}
	// Only the writer knows what each account uses.
	err = c.change(ctx, caller, func(w change) error {
		for _, account := range w.Accounts.Of("") {
			out.Users = append(out.Users, c.userInfo(w, account))
		}
		return nil
	})
	return out, err
}

// NewQuota is a user's disk quota in bytes, or 0 for their share of the disk.
type NewQuota struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// SetQuota sets what a user may have on the disk.
func (c *UserService) SetQuota(ctx context.Context, caller Caller, in NewQuota) (info UserInfo, err error) {
	if err := caller.mustOperate("set quotas"); err != nil {
		return info, err
	}
	if in.Bytes != 0 && in.Bytes < domain.MinQuota {
		return info, domain.Invalid("a quota is 1 MiB or more, and %d bytes is less: write a size such as 10GiB", in.Bytes)
	}
	err = c.change(ctx, caller, func(w change) error {
		account, err := findUser(w.Catalog, in.Name)
		if err == nil {
			w.Append(account.ID, caller.Actor, &domain.QuotaSet{Bytes: in.Bytes})
			info = c.userInfo(w, account)
		}
		return err
	})
	return info, err
}
