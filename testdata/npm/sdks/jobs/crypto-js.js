import CryptoJS from 'crypto-js'

export default () => [
  CryptoJS.HmacSHA256('é', 'key').toString(),
  CryptoJS.AES.decrypt(CryptoJS.AES.encrypt('é', 'key').toString(), 'key').toString(CryptoJS.enc.Utf8),
]
