import semver from 'semver'

export default () => [semver.satisfies('1.2.3', '^1.0'), semver.inc('1.2.3-rc.1', 'prerelease')]
